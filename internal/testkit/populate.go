package testkit

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"
)

// populated returns a value in which every exported field is set, each text and number to a value of its own.
func populated[T any]() (value T) {
	filler := filler{within: map[reflect.Type]int{}}
	filler.fill(reflect.ValueOf(&value).Elem(), "value")
	return value
}

type filler struct {
	count int
	// within counts the structs that are being filled, so that a type that holds itself comes to an end.
	within map[reflect.Type]int
}

func (f *filler) fill(value reflect.Value, name string) {
	f.count++
	text := fmt.Sprintf("%s-%d", name, f.count)
	switch target := value.Addr().Interface().(type) {
	case *time.Time:
		*target = time.Date(2026, time.January, 1, 0, 0, f.count, 123456000, time.UTC)
		return
	case *[]byte:
		*target = []byte(text + "\xff")
		return
	case json.Unmarshaler:
		// Such a type, unless it is a struct, holds any JSON.
		if value.Kind() != reflect.Struct && target.UnmarshalJSON(fmt.Appendf(nil, `{"any":[%q]}`, text)) == nil {
			return
		}
	}
	kind := value.Kind()
	switch {
	case kind == reflect.String || kind == reflect.Interface:
		value.Set(reflect.ValueOf(text).Convert(value.Type()))
	case kind == reflect.Bool:
		value.SetBool(true)
	case value.CanInt():
		value.SetInt(int64(f.count))
	case value.CanUint():
		value.SetUint(uint64(f.count))
	case value.CanFloat():
		value.SetFloat(float64(f.count) + 0.5)
	default:
		f.fillContainer(value, name)
	}
}

func (f *filler) fillContainer(value reflect.Value, name string) {
	kind := value.Type()
	switch value.Kind() {
	case reflect.Pointer:
		value.Set(f.element(kind.Elem(), name).Addr())
	case reflect.Slice:
		value.Set(reflect.Append(value, f.element(kind.Elem(), name)))
	case reflect.Array:
		for i := range value.Len() {
			f.fill(value.Index(i), name)
		}
	case reflect.Map:
		value.Set(reflect.MakeMap(kind))
		value.SetMapIndex(f.element(kind.Key(), "key"), f.element(kind.Elem(), name))
	case reflect.Struct:
		f.fillStruct(value)
	default:
		panic("testkit cannot populate a " + kind.String())
	}
}

func (f *filler) element(kind reflect.Type, name string) reflect.Value {
	value := reflect.New(kind).Elem()
	f.fill(value, name)
	return value
}

func (f *filler) fillStruct(value reflect.Value) {
	kind := value.Type()
	if f.within[kind] > 0 {
		return
	}
	f.within[kind]++
	defer func() { f.within[kind]-- }()
	for field, content := range value.Fields() {
		switch {
		case field.Tag.Get("json") == "-":
		case field.IsExported():
			f.fill(content, field.Name)
		case field.Anonymous:
			f.fillStruct(content)
		}
	}
}
