//go:build !unix

package controlplane

import "syscall"

const supported = false

func inGroup(int) *syscall.SysProcAttr { return nil }
