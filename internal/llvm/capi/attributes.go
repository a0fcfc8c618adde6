package capi

import "unsafe"

var (
	typeContext        = bind("GetTypeContext")
	newEnumAttribute   = bind("CreateEnumAttribute")
	newStringAttribute = bind("CreateStringAttribute")
	addAttribute       = bind("AddAttributeAtIndex")
	stringAttribute    = bind("GetStringAttributeAtIndex")
	stringAttributeArg = bind("GetStringAttributeValue")
	addCallAttribute   = bind("AddCallSiteAttribute")
	callEnumAttribute  = bind("GetCallSiteEnumAttribute")
)

func (v Value) context() uintptr { return typeContext.call(uintptr(v.Type())) }

// AddAttribute gives a function one of LLVM's own attributes.
func (v Value) AddAttribute(name string) {
	addAttribute.call(uintptr(v), wholeFunction, newEnumAttribute.call(v.context(), kindOfAttribute(name), 0))
}

// AddCallAttribute gives one call one of LLVM's own attributes.
func (v Value) AddCallAttribute(name string) {
	addCallAttribute.call(uintptr(v), wholeFunction, newEnumAttribute.call(v.context(), kindOfAttribute(name), 0))
}

// HasCallAttribute reports whether the call itself has one of LLVM's own attributes.
func (v Value) HasCallAttribute(name string) bool {
	return callEnumAttribute.call(uintptr(v), wholeFunction, kindOfAttribute(name)) != 0
}

// Setting returns a function's string attribute, such as "frame-pointer".
func (v Value) Setting(key string) (string, bool) {
	attribute := stringAttribute.call(uintptr(v), wholeFunction, uintptr(unsafe.Pointer(cString(key))), uintptr(len(key)))
	if attribute == 0 {
		return "", false
	}
	var size uint32
	text := stringAttributeArg.call(attribute, uintptr(unsafe.Pointer(&size)))
	return string(view(text, uintptr(size))), true
}

// Set gives a function a string attribute, or replaces it.
func (v Value) Set(key, value string) {
	attribute := newStringAttribute.call(v.context(), uintptr(unsafe.Pointer(cString(key))), uintptr(len(key)), uintptr(unsafe.Pointer(cString(value))), uintptr(len(value)))
	addAttribute.call(uintptr(v), wholeFunction, attribute)
}
