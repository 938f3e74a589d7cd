package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/rlock"
)

func Example() {
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	if err := os.Setenv("REDIS_URL", "redis://"+server.Addr()); err != nil {
		log.Fatal(err)
	}

	main()
	fmt.Println("keys left:", server.Keys())

	rival, err := rlock.NewClient(redis.NewClient(&redis.Options{Addr: server.Addr()}))
	if err != nil {
		log.Fatal(err)
	}
	defer rival.Close()
	if _, err := rlock.New(rival, "order:42").Lock(context.Background()); err != nil {
		log.Fatal(err)
	}
	main()
	// Output:
	// charging order 42
	// keys left: []
	// someone else has the order
}
