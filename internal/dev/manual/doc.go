// Package manual has only tests, which keep the Markdown files true to the code.
package manual
