//go:build !unix

package job

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// ErrPlatform is why this system cannot run a job, or nil if it can.
var ErrPlatform = fmt.Errorf("run needs Unix process groups to stop a command that loses its lock: %w", errors.ErrUnsupported)

// Run returns ErrPlatform.
func (Job) Run(context.Context) (Result, error) { return Result{}, ErrPlatform }

// Guard has nothing to guard, since no job runs here.
func Guard(io.Reader) {}

// Interrupt returns ErrPlatform.
func Interrupt(bool) error { return ErrPlatform }
