package argv

// Switches lists words that may follow -f or -fno-, take no value, and only shape the code. Allow-lists build
// on it, so none may make clang read, write or run anything. The one exception is -fno-integrated-as, which they refuse.
const Switches = `function-sections data-sections unique-section-names common builtin short-enums short-wchar signed-char unsigned-char
	signed-bitfields omit-frame-pointer optimize-sibling-calls jump-tables pic PIC pie PIE plt semantic-interposition
	direct-access-external-data exceptions cxx-exceptions rtti threadsafe-statics use-cxa-atexit use-init-array
	unwind-tables asynchronous-unwind-tables stack-protector stack-protector-strong stack-protector-all
	stack-clash-protection stack-size-section strict-aliasing strict-overflow strict-enums strict-return wrapv trapv
	delete-null-pointer-checks fast-math math-errno finite-math-only unsafe-math-optimizations associative-math
	reciprocal-math signed-zeros trapping-math rounding-math honor-nans honor-infinities approx-func inline
	inline-functions inline-hint-functions unroll-loops vectorize slp-vectorize tree-vectorize tree-slp-vectorize
	merge-all-constants zero-initialized-in-bss visibility-inlines-hidden addrsig ident gnu89-inline ms-extensions asm
	gnu-keywords permissive elide-constructors sized-deallocation aligned-allocation aligned-new char8_t coroutines
	operator-names access-control dollars-in-identifiers align-functions pack-struct emulated-tls integrated-as
	debug-macro standalone-debug limit-debug-info eliminate-unused-debug-types force-dwarf-frame c++-static-destructors
	finite-loops keep-static-consts cf-protection declspec check-new non-call-exceptions stack-check var-tracking
	single-precision-constant defer-pop`
