package arrowfile

// The numbers here are those of Arrow's Schema.fbs, Message.fbs and File.fbs.

const (
	magic        = "ARROW1"
	continuation = 0xFFFFFFFF // precedes the length of a message
	versionV5    = 4
	blockSize    = 24 // Block: offset, length of the message, length of the body
	pairSize     = 16 // FieldNode: length and nulls. Buffer: offset and length
)

// Members of the union MessageHeader.
const (
	headerSchema = 1
	headerBatch  = 3
)

// Members of the union Type.
const (
	typeNull = iota + 1
	typeInt
	typeFloat
	typeBinary
	typeUtf8
	typeBool
	typeDecimal
	typeDate
	typeTime
	typeTimestamp
	typeInterval
	typeList
	typeStruct
	typeUnion
	typeFixedBinary
	typeFixedList
	typeMap
	typeDuration
	typeLargeBinary
	typeLargeUtf8
	typeLargeList
)

// Slots of the tables.
const (
	footerVersion, footerSchema, footerBatches                    = 0, 1, 3
	messageVersion, messageHeaderType, messageHeader, messageBody = 0, 1, 2, 3
	schemaEndianness, schemaFields                                = 0, 1
	batchLength, batchNodes, batchBuffers, batchCompression       = 0, 1, 2, 3
	fieldName, fieldNullable, fieldTypeType, fieldType            = 0, 1, 2, 3
	fieldDictionary, fieldChildren, fieldMetadata                 = 4, 5, 6
)
