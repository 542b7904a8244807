package main

import (
	"io"
	"testing"

	"github.com/formation-sdk/formation/internal/dev/pinned"
)

func TestCommandsAndFlagsAreThosePromised(t *testing.T) {
	pinned.Commands(t, rootCommand("formation", io.Discard, io.Discard), "testdata/commands.txt")
}
