package prime

import "github.com/burnish-rl/burnish/internal/nn"

// values are the surrogate's costs on one batch. A kind of design that the batch lacks has no rows.
type values struct {
	feasible, logged nn.Var // f(x) and y
	negative         nn.Var // f(x⁻)
	infeasible       nn.Var // f(x′)
}

// term is one summand of the loss.
type term func(values) nn.Var

// regression is E[(f(x) − y)²] over the feasible designs.
func regression(f values) nn.Var { return f.feasible.Sub(f.logged).Square().Mean() }

// negatives is −α·E[f(x⁻)] (equation 10.4.1): what the optimizer likes best is made to look worse.
func negatives(alpha, ceiling float32) term {
	return func(f values) nn.Var { return clip(f.negative, ceiling).Mean().Scale(-alpha) }
}

// infeasibles is −β·E[f(x′)] (equation 10.4.2): so are the designs that failed.
func infeasibles(beta, ceiling float32) term {
	return func(f values) nn.Var { return clip(f.infeasible, ceiling).Mean().Scale(-beta) }
}

// clip keeps a linear term from raising a cost for ever.
func clip(f nn.Var, ceiling float32) nn.Var { return f.Min(f.Tape().Scalar(ceiling)) }
