package features

import "github.com/burnish-rl/burnish/internal/llvm/capi"

// opcode numbers instructions in the order of LLVM 10's Instruction.def, which is that of InstCount.
type opcode uint8

const (
	opRet opcode = iota
	opBr
	opSwitch
	opIndirectBr
	opInvoke
	opResume
	opUnreachable
	opCleanupRet
	opCatchRet
	opCatchSwitch
	opCallBr
	opFNeg
	opAdd
	opFAdd
	opSub
	opFSub
	opMul
	opFMul
	opUDiv
	opSDiv
	opFDiv
	opURem
	opSRem
	opFRem
	opShl
	opLShr
	opAShr
	opAnd
	opOr
	opXor
	opAlloca
	opLoad
	opStore
	opGetElementPtr
	opFence
	opAtomicCmpXchg
	opAtomicRMW
	opTrunc
	opZExt
	opSExt
	opFPToUI
	opFPToSI
	opUIToFP
	opSIToFP
	opFPTrunc
	opFPExt
	opPtrToInt
	opIntToPtr
	opBitCast
	opAddrSpaceCast
	opCleanupPad
	opCatchPad
	opICmp
	opFCmp
	opPHI
	opCall
	opSelect
	opUserOp1
	opUserOp2
	opVAArg
	opExtractElement
	opInsertElement
	opShuffleVector
	opExtractValue
	opInsertValue
	opLandingPad
	opFreeze
	opcodes
)

const opcodeNames = `Ret Br Switch IndirectBr Invoke Resume Unreachable CleanupRet CatchRet CatchSwitch CallBr
	FNeg Add FAdd Sub FSub Mul FMul UDiv SDiv FDiv URem SRem FRem Shl LShr AShr And Or Xor
	Alloca Load Store GetElementPtr Fence AtomicCmpXchg AtomicRMW
	Trunc ZExt SExt FPToUI FPToSI UIToFP SIToFP FPTrunc FPExt PtrToInt IntToPtr BitCast AddrSpaceCast
	CleanupPad CatchPad ICmp FCmp PHI Call Select UserOp1 UserOp2 VAArg
	ExtractElement InsertElement ShuffleVector ExtractValue InsertValue LandingPad Freeze`

// fromAPI is indexed by LLVMOpcode.
var fromAPI = [...]opcode{
	1: opRet, opBr, opSwitch, opIndirectBr, opInvoke,
	7: opUnreachable, opAdd, opFAdd, opSub, opFSub, opMul, opFMul, opUDiv, opSDiv, opFDiv, opURem, opSRem, opFRem,
	20: opShl, opLShr, opAShr, opAnd, opOr, opXor, opAlloca, opLoad, opStore, opGetElementPtr,
	30: opTrunc, opZExt, opSExt, opFPToUI, opFPToSI, opUIToFP, opSIToFP, opFPTrunc, opFPExt, opPtrToInt,
	40: opIntToPtr, opBitCast, opICmp, opFCmp, opPHI, opCall, opSelect, opUserOp1, opUserOp2, opVAArg,
	50: opExtractElement, opInsertElement, opShuffleVector, opExtractValue, opInsertValue,
	55: opFence, opAtomicCmpXchg, opAtomicRMW, opResume, opLandingPad,
	60: opAddrSpaceCast, opCleanupRet, opCatchRet, opCatchPad, opCleanupPad, opCatchSwitch, opFNeg, opCallBr, opFreeze,
	69: opPtrToInt, // ptrtoaddr, since LLVM 22
	70: opBr, opBr, // without and with a condition, since LLVM 23
}

// opcodeOf counts an instruction that is newer than the table as UserOp1, which real IR never has.
func opcodeOf(instruction capi.Value) opcode {
	if n := instruction.Opcode(); n < len(fromAPI) {
		return fromAPI[n]
	}
	return opUserOp1
}

func (op opcode) isBinary() bool { return opAdd <= op && op <= opXor }
func (op opcode) isCast() bool   { return opTrunc <= op && op <= opAddrSpaceCast }

// isUnary is isa<UnaryInstruction>, which leaves out freeze.
func (op opcode) isUnary() bool {
	return op.isCast() || op == opFNeg || op == opAlloca || op == opLoad || op == opVAArg || op == opExtractValue
}

// operandsOf appends an instruction's operands as LLVM 10 had them: a switch's case values are among them.
func operandsOf(list []capi.Value, instruction capi.Value, op opcode) []capi.Value {
	if op == opSwitch {
		list = append(list, instruction.Operand(0), capi.Value(instruction.Successor(0)))
		for i, n := 1, instruction.Successors(); i < n; i++ {
			list = append(list, instruction.CaseValue(i), capi.Value(instruction.Successor(i)))
		}
		return list
	}
	for i := range instruction.Operands() {
		list = append(list, instruction.Operand(i))
	}
	return list
}
