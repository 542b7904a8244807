package main

import (
	"testing"

	"github.com/formation-sdk/formation/internal/dev/pinned"
)

func TestCommandsAndFlagsAreThosePromised(t *testing.T) {
	pinned.Commands(t, program().Command(), "testdata/commands.txt")
}
