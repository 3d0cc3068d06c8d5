package store

import "reflect"

// StatusOf returns an object's Status field, which is the zero Value for a kind that has no status.
func StatusOf(object Object) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName("Status")
}

// WithStatusOf returns a shallow copy of an object that has another's status and resourceVersion.
func WithStatusOf(object, other Object) Object {
	value := reflect.New(reflect.TypeOf(object).Elem())
	value.Elem().Set(reflect.ValueOf(object).Elem())
	merged := value.Interface().(Object)
	merged.SetResourceVersion(other.GetResourceVersion())
	if status := StatusOf(merged); status.IsValid() {
		status.Set(StatusOf(other))
	}
	return merged
}

// StatusID returns the one part of a status that a translation reads.
func (e *Entry) StatusID() string {
	if !e.Type.ReadsStatusID {
		return ""
	}
	return StatusOf(e.Object).FieldByName("ID").String()
}
