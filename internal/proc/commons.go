package proc

import (
	"context"
	"sync"
)

// Commons lets many environments use one set of workers, which ends with its
// last user. The zero value is ready, and a nil one shares nothing.
type Commons struct {
	mu     sync.Mutex
	shared map[any]*common
}

type common struct {
	value any
	users int
}

type commonsKey struct{}

// WithCommons returns a context in which environments are made to share workers.
func WithCommons(ctx context.Context, c *Commons) context.Context {
	return context.WithValue(ctx, commonsKey{}, c)
}

// CommonsOf returns what WithCommons was given, or nil.
func CommonsOf(ctx context.Context) *Commons {
	c, _ := ctx.Value(commonsKey{}).(*Commons)
	return c
}

// Share returns the value of a key, which start makes for its first user and end
// closes after its last. The key's type belongs to the caller. Leave may be called again.
func Share[T any](c *Commons, key any, start func() T, end func(T)) (value T, leave func()) {
	if c == nil {
		c = new(Commons)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shared == nil {
		c.shared = map[any]*common{}
	}
	s := c.shared[key]
	if s == nil {
		s = &common{value: start()}
		c.shared[key] = s
	}
	s.users++
	return s.value.(T), sync.OnceFunc(func() {
		c.mu.Lock()
		s.users--
		last := s.users == 0
		if last {
			delete(c.shared, key)
		}
		c.mu.Unlock()
		if last {
			end(s.value.(T))
		}
	})
}
