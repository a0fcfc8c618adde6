package burnish

import (
	"reflect"
	"testing"
)

// An option that firstSet does not know would be ignored in silence by the other target.
func TestEveryOptionOfATargetIsNoticed(t *testing.T) {
	for _, kind := range []reflect.Type{reflect.TypeFor[ONNXOptions](), reflect.TypeFor[LLVMOptions]()} {
		for i := range kind.NumField() {
			options := reflect.New(kind).Elem()
			switch field := options.Field(i); field.Kind() {
			case reflect.Slice:
				field.Set(reflect.ValueOf([]string{"x"}))
			case reflect.String:
				field.SetString("x")
			case reflect.Bool:
				field.SetBool(true)
			default:
				field.Set(reflect.ValueOf(1).Convert(field.Type()))
			}
			if options.Interface().(interface{ firstSet() string }).firstSet() == "" {
				t.Errorf("%s.%s is not noticed", kind.Name(), kind.Field(i).Name)
			}
		}
	}
}
