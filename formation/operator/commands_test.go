package operator_test

import (
	"testing"

	"github.com/formation-sdk/formation/internal/dev/pinned"
)

func TestCommandsAndFlagsAreThosePromised(t *testing.T) {
	pinned.Commands(t, widgets().Command(), "testdata/commands.txt")
}
