package egress

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/internal/report/flows"
)

// maxDemands bounds the work that a file's lists multiply to.
const maxDemands = 500_000

// expectations is the file of --expect, with its names resolved.
type expectations struct {
	file            *expectFile
	items           []*expectation
	byFlow          map[*flow][]*demand
	demands         int
	othersAreClosed bool
}

// expectation is one source and one destination of an entry.
type expectation struct {
	entry
	fromName, toName string
	demands          []*demand
	gap              *gap
}

// demand is what an expectation asks of one flow.
type demand struct {
	*flow
	of       *expectation
	ports    flows.Ports
	distance int
}

func (e *experiment) resolve(file *expectFile) (*expectations, error) {
	all := &expectations{file: file, byFlow: map[*flow][]*demand{}, othersAreClosed: file.othersLine > 0}
	for _, entry := range file.entries {
		for _, from := range entry.from {
			for _, to := range entry.to {
				item := &expectation{entry: entry, fromName: from, toName: to}
				if err := e.resolveItem(item); err != nil {
					return nil, file.errorAt(entry.line, "%w", err)
				}
				if err := all.add(item); err != nil {
					return nil, file.errorAt(entry.line, "%w", err)
				}
			}
		}
	}
	all.letNarrowerNamesWin()
	return all, nil
}

func (e *experiment) resolveItem(item *expectation) error {
	from, err := e.lookUp(item.fromName, item.want)
	if err != nil {
		return fmt.Errorf("%.100q: %w", item.fromName, err)
	}
	to, err := e.lookUp(item.toName, item.want)
	if err != nil {
		return fmt.Errorf("%.100q: %w", item.toName, err)
	}
	item.gap = cmp.Or(from.gap, to.gap)
	if item.gap != nil {
		return nil
	}
	destinations, err := to.destinations(item.ports, item.want)
	if err != nil {
		return err
	}
	needsEveryPort := len(item.ports) == 0 && item.want == open
	if s := to.service; s != nil && (len(destinations) == 0 || needsEveryPort && s.hasDeadPort()) {
		item.gap = new(e.serviceGap(s, "it has a targetPort that none of its pods declares"))
		return nil
	}
	for _, source := range from.members {
		for _, d := range destinations {
			switch {
			case e.onlyFromSubjects && !source.isSubject():
				return fmt.Errorf("it is about flows from %s, and --as has only those of another workload tried", source.name)
			case source.workload == nil && d.workload == nil:
				return errors.New("one end of a flow must be a workload or a Service")
			case source.endpoint == d.endpoint && (from.isGroup || to.isGroup) && !d.workload.hasSeveralPods:
				continue
			}
			f := e.flow(source.endpoint, d.endpoint)
			f.asked = append(f.asked, d.ports)
			item.demands = append(item.demands, &demand{f, item, d.ports, source.distance + d.distance})
		}
	}
	if len(item.demands) == 0 {
		return errors.New("it stands for no flow")
	}
	return nil
}

func (s *service) hasDeadPort() bool {
	return slices.ContainsFunc(s.ports, func(p servicePort) bool { return len(p.leadsTo) == 0 })
}

func (all *expectations) add(item *expectation) error {
	all.items = append(all.items, item)
	for _, d := range item.demands {
		all.demands += 1 + len(all.byFlow[d.flow])
		if all.demands > maxDemands {
			return fmt.Errorf("the expectations up to here take more than the limit of %d comparisons", maxDemands)
		}
		for _, other := range all.byFlow[d.flow] {
			shared := d.ports.Among(other.ports)
			isOpposite := (item.want == open) != (other.of.want == open)
			if isOpposite && d.distance == 0 && other.distance == 0 && !shared.IsZero() {
				return fmt.Errorf("it contradicts line %d: from %s to %s cannot be both %s and %s on %s",
					other.of.line, flows.Brief(d.from.name), flows.Brief(d.to.name), other.of.want, item.want, shared)
			}
		}
		all.byFlow[d.flow] = append(all.byFlow[d.flow], d)
	}
	return nil
}

// letNarrowerNamesWin keeps "other pods in shop" from deciding what "other pods with app=db in shop" does.
func (all *expectations) letNarrowerNamesWin() {
	for _, demands := range all.byFlow {
		for _, wide := range demands {
			for _, narrow := range demands {
				if narrow.distance < wide.distance {
					wide.ports = wide.ports.Minus(narrow.ports)
				}
			}
		}
	}
}
