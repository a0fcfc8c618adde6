package world

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/env"
)

const (
	// spacePrefix begins the name of a dream's observation. The model's digest follows, since z means nothing to another.
	spacePrefix = "dream-"
	stateField  = "state"
	movesField  = "moves"
)

// IsDream reports whether an observation is that of some world model.
func IsDream(observation env.Space) bool {
	digest, found := strings.CutPrefix(observation.Name, spacePrefix)
	return found && len(digest) == 16 && strings.Trim(digest, "0123456789abcdef") == ""
}

// Spaces are those of a dream. The observation is z and h, and with sites also a
// node for each legal move. A location is then a move's rank among those of its rule.
func (m *Model) Spaces() (observation, action env.Space) {
	observation = env.Space{Kind: env.KindFloats, Shape: []int{m.Latent + m.Memory}}
	if action = m.spaces().Action; m.spaces().Sited() {
		action.Locations, observation.Name = m.Sites, stateField
		observation = env.Space{Kind: env.KindDict, Fields: []env.Space{observation, {Name: movesField, Kind: env.KindGraph, Graph: &env.GraphSpace{
			NodeTypes: []string{"move"}, EdgeTypes: []string{"none"}, NodeFeatures: []string{"reward", "reward-magnified", "share", "nodes"},
		}}}}
	}
	digest := xxh3.New()
	for _, p := range slices.Concat(m.Encoder.Params.All(), m.Params.All()) {
		_ = binary.Write(digest, binary.LittleEndian, p.Data) // a hash takes any bytes
	}
	observation.Name = fmt.Sprintf("%s%016x", spacePrefix, digest.Sum64())
	observation.Help = "the latent state z and the memory h of a world model"
	return observation, action
}

// View shows states in a dream's Spaces. What it returns lasts until it shows another.
type View struct {
	// Actions has the dream's action for each of the state's Moves.
	Actions []env.Action

	graph env.Graph
	nodes []int32
	mask  env.Mask
	dict  map[string]env.Observation
}

// Show gives a state's observation and mask.
func (v *View) Show(m *Model, s *State) (env.Observation, env.Mask) {
	sp, vector := m.spaces(), env.Observation{Floats: s.vector}
	if sp.Continuous() {
		return vector, env.Mask{}
	}
	if v.dict == nil {
		v.mask, v.dict = env.Mask{Legal: make([]bool, sp.Action.N), Locations: make([]int, sp.Action.N)}, map[string]env.Observation{}
	}
	clear(v.mask.Legal)
	clear(v.mask.Locations)
	v.Actions = v.Actions[:0]
	for _, move := range s.Moves {
		v.Actions = append(v.Actions, env.Action{Index: move.rule, Location: v.mask.Locations[move.rule]})
		v.mask.Legal[move.rule] = true
		v.mask.Locations[move.rule]++
	}
	if !sp.Sited() {
		return vector, env.Mask{Legal: v.mask.Legal}
	}
	g := &v.graph
	g.NodeTypes, g.NodeFeatures, g.Sites = g.NodeTypes[:0], g.NodeFeatures[:0], g.Sites[:0]
	for len(v.nodes) < len(s.Moves) {
		v.nodes = append(v.nodes, int32(len(v.nodes)))
	}
	for i, move := range s.Moves {
		_, share, nodes := move.left(s.touched)
		reward := move.Reward / m.RewardUnit
		g.NodeTypes = append(g.NodeTypes, 0)
		g.NodeFeatures = append(g.NodeFeatures, 3*reward, 100*reward, shareScale*share, float32(math.Log1p(float64(nodes))))
		g.Sites = append(g.Sites, env.Site{Index: move.rule, Location: v.Actions[i].Location, Nodes: v.nodes[i : i+1]})
	}
	v.dict[stateField], v.dict[movesField] = vector, env.Observation{Graph: g}
	return env.Observation{Dict: v.dict}, v.mask
}

// Move finds the index among the Moves of the state last shown of a discrete action, or -1 if that is masked.
func (v *View) Move(a env.Action) int {
	for i, own := range v.Actions {
		if own.Index == a.Index && own.Location == a.Location {
			return i
		}
	}
	return -1
}
