// Package sandbox lets the recipes run with no Redis installed.
package sandbox

import (
	"context"
	"log"

	"github.com/relock-go/relock/internal/embedded"
	"github.com/relock-go/relock/rlock"
)

// Run plays a recipe with two Clients on an embedded Redis, which stand for two hosts.
// It ends the program if play fails.
func Run(play func(ctx context.Context, a, b *rlock.Client) error) {
	rdb, stop := embedded.Start()
	defer stop()
	var hosts [2]*rlock.Client
	for i := range hosts {
		c, err := rlock.NewClient(rdb)
		if err != nil {
			log.Fatal(err)
		}
		defer c.Close()
		hosts[i] = c
	}
	if err := play(context.Background(), hosts[0], hosts[1]); err != nil {
		log.Fatal(err)
	}
}
