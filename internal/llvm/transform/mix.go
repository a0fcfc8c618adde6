package transform

// Mix counts a function's instructions by kind, in the order of MixNames.
type Mix [12]int32

// MixNames names the elements of a Mix.
func MixNames() []string {
	return []string{"returns", "arithmetic", "multiplies", "bit-operations", "float-operations", "loads", "stores", "addresses", "casts", "compares", "phis", "selects"}
}

// count takes a value of LLVMOpcode.
func (m *Mix) count(opcode int) {
	switch opcode {
	case 1: // ret
		m[0]++
	case 8, 10: // add, sub
		m[1]++
	case 12, 14, 15, 17, 18: // mul, udiv, sdiv, urem, srem
		m[2]++
	case 20, 21, 22, 23, 24, 25: // shl, lshr, ashr, and, or, xor
		m[3]++
	case 9, 11, 13, 16, 19, 43, 66: // fadd, fsub, fmul, fdiv, frem, fcmp, fneg
		m[4]++
	case 27: // load
		m[5]++
	case 28: // store
		m[6]++
	case 29: // getelementptr
		m[7]++
	case 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41: // trunc to bitcast
		m[8]++
	case 42: // icmp
		m[9]++
	case 44: // phi
		m[10]++
	case 46: // select
		m[11]++
	}
}
