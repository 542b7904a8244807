package convert

import "reflect"

// respell returns a converted value with the spelling that the given one had. Plain is the given value after a trip
// through its Go type, which writes "0.5" as "500m" and adds empty objects. Without this, applying the same file in
// another version would change the object every time.
func respell(converted, plain, given any) any {
	switch converted := converted.(type) {
	case map[string]any:
		plainFields, _ := plain.(map[string]any)
		givenFields, _ := given.(map[string]any)
		fields := map[string]any{}
		for name, value := range converted {
			value = respell(value, plainFields[name], givenFields[name])
			inner, isObject := value.(map[string]any)
			if wasAdded := isObject && len(inner) == 0 && plainFields[name] != nil && givenFields[name] == nil; !wasAdded {
				fields[name] = value
			}
		}
		return fields
	case []any:
		plainItems, _ := plain.([]any)
		givenItems, _ := given.([]any)
		if len(plainItems) != len(converted) || len(givenItems) != len(converted) {
			return converted
		}
		items := make([]any, len(converted))
		for i := range items {
			items[i] = respell(converted[i], plainItems[i], givenItems[i])
		}
		return items
	}
	if given != nil && reflect.DeepEqual(converted, plain) {
		return given
	}
	return converted
}
