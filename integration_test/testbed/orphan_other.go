//go:build !linux

package testbed

import "os/exec"

// dieWithParent has no kernel support here: a test that crashes leaves its servers.
func dieWithParent(*exec.Cmd) {}
