package share

import (
	"context"
	"fmt"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// predictor is the baseline of section 7.3.2.3: a network of a critic's shape, fitted to
// the known rewards by least squares, whose guesses stand in for the others.
type predictor struct{ net *model.Network }

func newPredictor(l *learn.Learner, x *learn.Exchange) (*predictor, error) {
	head := model.QValues
	if l.Spaces.Continuous() {
		head = model.ActionValue
	}
	net, err := l.Auxiliary(l.Architecture(head))
	if err != nil {
		return nil, err
	}
	rate, rows, steps := l.Float("learning-rate"), l.Int("batch-size"), l.Int("reward-steps")
	l.Before(func(ctx context.Context, data *learn.Transitions) error {
		adam := nn.NewAdam(nn.AdamConfig{Rate: nn.ConstantRate(rate), MaxNorm: l.Float("max-grad-norm")}, net.Params)
		for range steps {
			if err := ctx.Err(); err != nil {
				return err
			}
			b := x.Labelled(data.Batch, rows)
			b.Taken(net).Sub(b.Const(b.Rewards)).Square().Mean().Backward()
			if _, err := adam.Step(); err != nil {
				return fmt.Errorf("%w: in the prediction of rewards, %w", learn.ErrDiverged, err)
			}
		}
		return nil
	})
	return &predictor{net}, nil
}

func (p *predictor) label(offer *learn.Offer) {
	for row, guess := range offer.Taken(p.net).Data() {
		if offer.Unlabelled[row] {
			offer.Rewards[row] = guess
		}
	}
}
