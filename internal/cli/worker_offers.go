package cli

import (
	"context"

	"github.com/burnish-rl/burnish/internal/batch/remote"
	"github.com/burnish-rl/burnish/internal/cluster"
)

// workerOffers lists what a worker can do. Each function looks at what this
// machine has. Its error, such as that clang is missing, is shown as a note,
// and the worker goes on with the other offers.
var workerOffers = []func(context.Context) ([]cluster.Offer, error){
	remote.SizeOffers,
	remote.SpeedOffers,
}
