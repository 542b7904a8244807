package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A request is a sort of them, as the API server counts.
type request struct{ verb, resource, code string }

func (r request) String() string { return r.verb + " " + r.resource }

type requests map[request]int

var counter = regexp.MustCompile(`(?m)^apiserver_request_total\{code="(\d+)".*,resource="(\w+)".*,subresource="(\w*)",verb="(\w+)".*\} (\S+)$`)

// housekeeping is what the API server reads and writes for itself.
var housekeeping = []string{"leases", "endpoints", "endpointslices", "namespaces", "servicecidrs", "ipaddresses", "flowschemas", "prioritylevelconfigurations", "limitranges", "resourcequotas"}

func parseRequests(metrics []byte) requests {
	all := requests{}
	for _, m := range counter.FindAllStringSubmatch(string(metrics), -1) {
		count, _ := strconv.ParseFloat(m[5], 64) // Prometheus' own format
		if m[4] != "WATCH" && !slices.Contains(housekeeping, m[2]) {
			all[request{m[4], strings.TrimSuffix(m[2]+"/"+m[3], "/"), m[1]}] += int(count)
		}
	}
	return all
}

var cpuSeconds = regexp.MustCompile(`(?m)^process_cpu_seconds_total (\S+)$`)

func parseCPU(metrics []byte) (cpu time.Duration) {
	if m := cpuSeconds.FindSubmatch(metrics); m != nil {
		cpu, _ = time.ParseDuration(string(m[1]) + "s") // Prometheus' own format
	}
	return cpu
}

// since leaves out the sorts that only the benchmark sends, such as "POST statefulsets".
func (r requests) since(before requests, own []string) requests {
	added := requests{}
	for sort, count := range r {
		if count > before[sort] && !slices.Contains(own, sort.String()) && sort.String() != kubeletWrite {
			added[sort] = count - before[sort]
		}
	}
	return added
}

func (r requests) count(which func(request) bool) (n int) {
	for sort, count := range r {
		if which(sort) {
			n += count
		}
	}
	return n
}

func (r request) reads() bool { return r.verb == "GET" || r.verb == "LIST" }

func (r requests) reads() int { return r.count(request.reads) }
func (r requests) events() int {
	return r.count(func(q request) bool { return !q.reads() && q.resource == "events" })
}
func (r requests) writes() int {
	return r.count(func(q request) bool { return !q.reads() && q.resource != "events" })
}
func (r requests) conflicts() int { return r.count(func(q request) bool { return q.code == "409" }) }

func (r requests) String() string {
	var lines []string
	for sort := range maps.Keys(r) {
		lines = append(lines, fmt.Sprintf("    %s %s: %d", sort, sort.code, r[sort]))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
