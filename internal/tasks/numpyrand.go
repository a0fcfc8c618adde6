package tasks

import "math/bits"

// numpyRandom yields what numpy.random.default_rng(seed) does, so that a seed
// starts the same control episode here and in Gymnasium. It is O'Neill's PCG64
// (XSL RR), seeded through her seed_seq_fe hash, which NumPy calls SeedSequence.
type numpyRandom struct{ high, low, stepHigh, stepLow uint64 }

func newNumpyRandom(seed uint64) numpyRandom {
	w := spreadSeed(seed)
	r := numpyRandom{stepHigh: w[2]<<1 | w[3]>>63, stepLow: w[3]<<1 | 1}
	r.advance()
	r.add(w[0], w[1])
	r.advance()
	return r
}

func spreadSeed(seed uint64) (words [4]uint64) {
	key, factor := uint32(0x43b0d7e5), uint32(0x931e8875)
	hash := func(v uint32) uint32 {
		v ^= key
		key *= factor
		v *= key
		return v ^ v>>16
	}
	pool := [4]uint32{hash(uint32(seed)), hash(uint32(seed >> 32)), hash(0), hash(0)}
	for from := range pool {
		for to := range pool {
			if from != to {
				v := 0xca01f9dd*pool[to] - 0x4973f715*hash(pool[from])
				pool[to] = v ^ v>>16
			}
		}
	}
	key, factor = 0x8b51f9dd, 0x58f38ded
	for i := range 2 * len(words) {
		words[i/2] |= uint64(hash(pool[i%len(pool)])) << (32 * (i % 2))
	}
	return words
}

func (r *numpyRandom) add(high, low uint64) {
	var carry uint64
	r.low, carry = bits.Add64(r.low, low, 0)
	r.high += high + carry
}

func (r *numpyRandom) advance() {
	const factorHigh, factorLow = 0x2360ed051fc65da4, 0x4385df649fccf645
	high, low := bits.Mul64(r.low, factorLow)
	r.high, r.low = high+r.high*factorLow+r.low*factorHigh, low
	r.add(r.stepHigh, r.stepLow)
}

// within draws uniformly between -limit and limit.
func (r *numpyRandom) within(limit float64) float64 {
	r.advance()
	drawn := bits.RotateLeft64(r.high^r.low, -int(r.high>>58))
	return -limit + 2*limit*(float64(drawn>>11)/(1<<53))
}
