// Package faults runs client processes against real servers while it injects faults,
// and then judges what they did. docs/guarantees.md describes the run.
package faults
