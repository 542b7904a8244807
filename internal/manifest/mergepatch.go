package manifest

import "reflect"

// MergePatch returns the JSON merge patch from o to next. Both hold only JSON values, which it may share.
// It spares objects that are decoded already the encoding and decoding that a library would begin with.
func (o Object) MergePatch(next Object) Object {
	patch := Object{}
	for name := range o {
		if _, stays := next[name]; !stays {
			patch[name] = nil
		}
	}
	for name, value := range next {
		old, existed := o[name]
		oldFields, wasMap := old.(map[string]any)
		fields, isMap := value.(map[string]any)
		if wasMap && isMap {
			if inner := Object(oldFields).MergePatch(fields); len(inner) > 0 {
				patch[name] = map[string]any(inner)
			}
		} else if !existed || !reflect.DeepEqual(old, value) {
			patch[name] = value
		}
	}
	return patch
}
