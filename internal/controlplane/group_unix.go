//go:build unix

package controlplane

import "syscall"

const supported = true

// inGroup puts a process in the group of the given leader, or in a new one for 0.
func inGroup(leader int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: leader}
}
