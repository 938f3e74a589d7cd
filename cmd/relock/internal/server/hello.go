package server

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// Greeting is what a server says of itself. It is empty for one that does not know HELLO.
type Greeting struct{ Server, Version, Mode, Role string }

// Hello asks a server what it is. Unlike INFO, no ACL can deny this.
func Hello(ctx context.Context, node *redis.Client) (Greeting, error) {
	cmd := redis.NewMapStringInterfaceCmd(ctx, "HELLO")
	err := node.Process(ctx, cmd)
	if _, answered := errors.AsType[redis.Error](err); err != nil && (!answered || redis.IsAuthError(err)) {
		return Greeting{}, err
	}
	field := func(name string) string {
		text, _ := cmd.Val()[name].(string)
		return text
	}
	return Greeting{field("server"), field("version"), field("mode"), field("role")}, nil
}
