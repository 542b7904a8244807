package formation

// orderGap leaves room for groups to be inserted, so that their neighbours' marks can stay.
const orderGap = 1 << 10

// rank gives each group the order that its children's marks carry. A group keeps the
// one that it has while that fits the sequence: numbering by position would rewrite
// every later child whenever a group came or went.
func (p *pass) rank(groups [][]*child) {
	existing := make([]int, len(groups))
	for i, group := range groups {
		for _, c := range group {
			if existing[i] == 0 && c.reconcile == nil && c.task == nil {
				existing[i] = p.liveOrder(c)
			}
		}
	}
	for i, order := range orders(existing) {
		for _, c := range groups[i] {
			c.rank = order
		}
	}
}

func (p *pass) liveOrder(c *child) int {
	p.watch(readOf(c.id), nil)
	live := c.cache.Peek(c.id.key)
	if live == nil {
		return 0
	}
	if m, ok := c.memory.markOf(c.id, live); ok && m.UID == p.owner.GetUID() && m.Origin == p.origin {
		return m.Order
	}
	return 0
}

// orders returns rising orders that keep the existing ones where it can. Zero is none.
func orders(existing []int) []int {
	result, previous := make([]int, len(existing)), 0
	for i, order := range existing {
		if order <= previous {
			order = previous + orderGap
			for distance, next := range existing[i+1:] {
				if step := (next - previous) / (distance + 2); next > previous {
					order = previous + min(max(step, 1), orderGap)
					break
				}
			}
		}
		result[i], previous = order, order
	}
	return result
}
