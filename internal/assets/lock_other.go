//go:build !unix

package assets

import (
	"context"
	"errors"
)

func lock(context.Context, string, func()) (unlock func(), err error) {
	return nil, errors.ErrUnsupported
}
