package main

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock/rlocktest"
)

func Example() {
	main()
	// Output:
	// A's write was refused: true
	// the document has B's text
}

func TestStaleWriteIsRefusedOnceTheSuccessorHasRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, server := rlocktest.New(t)
		b := server.NewClient()
		var d document
		var editors sync.WaitGroup
		slowly := func(pause time.Duration, addition string) func(string) string {
			return func(text string) string {
				time.Sleep(pause)
				return text + addition
			}
		}
		editors.Go(func() { assert.ErrorIs(t, edit(t.Context(), a, &d, slowly(10*time.Second, "A")), errStale) })
		synctest.Wait()
		server.Lose("document")

		require.NoError(t, edit(t.Context(), b, &d, slowly(20*time.Second, "B")))
		editors.Wait()
		require.Equal(t, "B", d.text)
	})
}
