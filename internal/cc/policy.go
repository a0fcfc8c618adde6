package cc

import (
	"sync"

	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/shrink"
)

// unguided is the name under which a build remembers that it has warned of its policy.
const unguided = "unguided"

// lazyPolicy is the build's policy. A replay needs nothing of it, and a cache hit only its id.
type lazyPolicy struct {
	id   func() string
	load func() *search.Policy
}

func (c *call) choosePolicy() lazyPolicy {
	name := c.settings.Policy
	return lazyPolicy{
		id: sync.OnceValue(func() string { return shipped.ID(shipped.LLVM, name) }),
		load: sync.OnceValue(func() *search.Policy {
			p, warning := shipped.ChooseOrWarn(shipped.LLVM, name, shrink.CheckPolicy)
			if warning != "" && c.build.First(unguided) {
				c.warn("%s", warning)
			}
			return p
		}),
	}
}
