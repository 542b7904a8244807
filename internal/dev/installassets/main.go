// Installassets makes sure that the local cluster's binaries are there, so that a first
// test run shows the progress, and spends none of its time limit on it.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/formation-sdk/formation/internal/assets"
)

func main() {
	dir, err := assets.Find(context.Background(), os.Stderr)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println("The control plane's binaries are in", dir)
}
