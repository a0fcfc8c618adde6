package capi

import "unsafe"

var (
	metadataKind    = bind("GetMDKindIDInContext")
	metadataString  = bind("MDStringInContext2")
	metadataNode    = bind("MDNodeInContext2")
	valueAsMetadata = bind("ValueAsMetadata")
	metadataAsValue = bind("MetadataAsValue")
	setMetadata     = bind("SetMetadata")
	int32Type       = bind("Int32TypeInContext")
	moveBlockAfter  = bind("MoveBasicBlockAfter")
	replaceOperand  = bind("SetOperand")
	discardNames    = bind("ContextSetDiscardValueNames")
)

// SetBranchWeights says how often a terminator leads to each of its successors.
func (v Value) SetBranchWeights(weights []uint32) {
	const kind, label = "prof", "branch_weights"
	context := v.context()
	parts := []uintptr{metadataString.call(context, uintptr(unsafe.Pointer(cString(label))), uintptr(len(label)))}
	for _, w := range weights {
		parts = append(parts, valueAsMetadata.call(constInteger.call(int32Type.call(context), uintptr(w), 0)))
	}
	node := metadataNode.call(context, uintptr(unsafe.Pointer(&parts[0])), uintptr(len(parts)))
	id := metadataKind.number(context, uintptr(unsafe.Pointer(cString(kind))), uintptr(len(kind)))
	setMetadata.call(uintptr(v), uintptr(id), metadataAsValue.call(context, node))
}

// MoveAfter puts a block behind another of the same function.
func (b Block) MoveAfter(other Block) { moveBlockAfter.call(uintptr(b), uintptr(other)) }

// SwapOperands exchanges an instruction's first two operands.
func (v Value) SwapOperands() {
	first, second := v.Operand(0), v.Operand(1)
	replaceOperand.call(uintptr(v), 0, uintptr(second))
	replaceOperand.call(uintptr(v), 1, uintptr(first))
}

// DiscardNames spares passes the work of naming the values that they make.
func (m *Module) DiscardNames() { discardNames.call(m.context, 1) }
