package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

// terminal returns the two ends of a pseudo-terminal.
func terminal(t *testing.T) (display, program *os.File) {
	display, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	expect.NoError(t, err)
	expect.NoError(t, unix.IoctlSetPointerInt(int(display.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(display.Fd()), unix.TIOCGPTN)
	expect.NoError(t, err)
	program, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	expect.NoError(t, err)
	return display, program
}

func pipe(t *testing.T) (display, program *os.File) {
	display, program, err := os.Pipe()
	expect.NoError(t, err)
	return display, program
}

func TestColorIsOnlyForATerminalThatWantsIt(t *testing.T) {
	w, flags := shop(t)
	stall(t, w, "no room")
	for name, c := range map[string]struct {
		open                  func(*testing.T) (display, program *os.File)
		term, noColor, output string
		colored               bool
	}{
		"terminal":      {terminal, "xterm", "", "text", true},
		"pipe":          {pipe, "xterm", "", "text", false},
		"NO_COLOR":      {terminal, "xterm", "1", "text", false},
		"dumb terminal": {terminal, "dumb", "", "text", false},
		"JSON":          {terminal, "xterm", "", "json", false},
	} {
		t.Setenv("TERM", c.term)
		t.Setenv("NO_COLOR", c.noColor)
		display, program := c.open(t)
		code := run(t.Context(), append([]string{"formation", "status", "widget/shop", "-o", c.output}, flags...), program, t.Output())
		expect.NoError(t, program.Close())
		shown, _ := io.ReadAll(display) // a terminal ends with an error
		expect.NoError(t, display.Close())
		if got := string(shown); code != 0 || !strings.Contains(got, "Stalled") || strings.Contains(got, "\x1b") != c.colored {
			t.Errorf("%s: exit code %d, and want color %t in %q", name, code, c.colored, got)
		}
	}
}
