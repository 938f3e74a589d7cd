// Package cli tests the relock command as a real process against real Redis.
package cli
