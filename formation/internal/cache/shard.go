package cache

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func isStripped(obj client.Object) bool {
	_, stripped := obj.(*metav1.PartialObjectMetadata)
	return stripped
}

func (k *Kind) stripIfInOtherShard(obj client.Object) client.Object {
	if !isStripped(obj) && k.InOtherShard(obj) {
		return k.strip(obj)
	}
	return obj
}

// Fill reads the objects under a value of an index that were stripped while they were in another shard, and no longer are.
func (k *Kind) Fill(ctx context.Context, index, value string) error {
	if k.InOtherShard == nil {
		return nil
	}
	for _, known := range k.whole.objects(indexKey{index, value}) {
		if !isStripped(known) || k.InOtherShard(known) {
			continue
		}
		key := client.ObjectKeyFromObject(known)
		obj, err := k.refresh(ctx, key)
		if err != nil {
			return err
		}
		if obj != nil {
			k.whole.in(key.Namespace).fill(key, obj)
		}
	}
	return nil
}

// fill puts an object in place of its metadata. Any later version comes through the watch.
func (s *store) fill(key client.ObjectKey, obj client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[key]; isStripped(e.obj) && e.obj.GetResourceVersion() == obj.GetResourceVersion() {
		e.obj = obj
		s.set(key, e)
	}
}
