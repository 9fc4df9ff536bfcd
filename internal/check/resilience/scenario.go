package resilience

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/protocol/steady"
	"github.com/haruspex/haruspex/internal/session"
)

// The faults that need only the API. The others are those of package chaos.
const (
	podKill    = chaos.PodKill
	eviction   = "eviction"
	rollout    = "rollout"
	scaleDown  = "scale-down"
	drain      = "drain"
	dependency = "dependency"
)

var (
	defaultFaults = []string{podKill, drain, rollout}
	apiFaults     = []string{podKill, eviction, rollout, scaleDown, drain}
	// nodeFaults take away or hinder a whole node, so a service cannot be blamed for them unless there is another.
	nodeFaults = []string{
		chaos.NodeRestart, chaos.PartitionNodes, chaos.PartitionControlPlane,
		chaos.PacketLoss, chaos.BandwidthLimit, chaos.Delay,
	}
	nativeFaults = slices.Concat([]string{chaos.ContainerKill}, nodeFaults,
		[]string{chaos.CPUPressure, chaos.MemoryPressure})
)

func faultNames() []string {
	return slices.Concat(apiFaults, []string{dependency + "=KIND/NAME"}, nativeFaults)
}

const defaultAbort = "10%"

// scenario is the flags, once they are checked.
type scenario struct {
	// Namespace and ServiceName are the Service's.
	Namespace, ServiceName, Port string
	// Workload is zero until it is found, unless the user named it.
	Workload disrupt.Workload
	Faults   []step
	Load     steady.Load
	// NamedHost is --host.
	NamedHost    string
	ClientLabels labels.Set
	Period       time.Duration
	Objectives   objectives
	// AbortPercent is nil for no limit.
	AbortPercent          *float64
	Excuses, ExcusedKinds []string
}

// step is one fault.
type step struct {
	Fault      string
	Dependency disrupt.Workload
}

func (s step) String() string {
	if s.Fault == dependency {
		return "the loss of " + s.Dependency.String()
	}
	return s.Fault
}

func (s scenario) has(fault string) bool {
	return slices.ContainsFunc(s.Faults, func(one step) bool { return one.Fault == fault })
}

// workloads are all that get a fault.
func (s scenario) workloads() []disrupt.Workload {
	all := []disrupt.Workload{s.Workload}
	for _, one := range s.Faults {
		if one.Fault == dependency {
			all = append(all, one.Dependency)
		}
	}
	return all
}

func (c *Check) scenario() (s scenario, err error) {
	s = scenario{Port: c.Port, NamedHost: c.Host, Period: c.Period, Excuses: c.Excuses, ExcusedKinds: c.ExcusedKinds}
	for _, parse := range []func(*scenario) error{c.parseTarget, c.parseFaults, c.parseLoad, c.parseObjectives} {
		if err := parse(&s); err != nil {
			return s, err
		}
	}
	for _, excuse := range c.Excuses {
		if !slices.Contains(excuseNames, excuse) {
			return s, fmt.Errorf("--excuse has %.100q; it takes %s", excuse, strings.Join(excuseNames, ", "))
		}
	}
	return s, nil
}

func (c *Check) parseTarget(s *scenario) (err error) {
	if c.Service == "" {
		return errors.New("--service is required")
	}
	s.Namespace, s.ServiceName = metav1.NamespaceDefault, c.Service
	if namespace, name, qualified := strings.Cut(c.Service, "/"); qualified {
		s.Namespace, s.ServiceName = namespace, name
	}
	if len(validation.IsDNS1123Label(s.Namespace)) > 0 || len(validation.IsDNS1123Label(s.ServiceName)) > 0 {
		return fmt.Errorf("--service is %.100q; it must be NAMESPACE/NAME", c.Service)
	}
	if c.Workload == "" {
		return nil
	}
	if s.Workload, err = disrupt.ParseWorkload(c.Workload, s.Namespace); err != nil {
		return fmt.Errorf("--workload: %w", err)
	}
	if s.Workload.Namespace != s.Namespace {
		return fmt.Errorf("--workload must be in the Service's namespace, %s", s.Namespace)
	}
	return nil
}

func (c *Check) parseFaults(s *scenario) (err error) {
	names := c.Faults
	if len(names) == 0 {
		names = defaultFaults
	}
	for _, name := range names {
		next := step{Fault: strings.TrimSpace(name)}
		if workload, named := strings.CutPrefix(next.Fault, dependency+"="); named {
			next.Fault = dependency
			if next.Dependency, err = disrupt.ParseWorkload(workload, s.Namespace); err != nil {
				return fmt.Errorf("--under: the dependency %w", err)
			}
		} else if !slices.Contains(apiFaults, next.Fault) && !slices.Contains(nativeFaults, next.Fault) {
			return fmt.Errorf("--under: there is no fault %.100q; there are %s", name, strings.Join(faultNames(), ", "))
		}
		if slices.Contains(s.Faults, next) {
			return fmt.Errorf("--under has %s twice", next)
		}
		if slices.Contains(nodeFaults, next.Fault) && s.has(drain) {
			return fmt.Errorf("--under: put %s before drain, which can leave all the pods on one node", next)
		}
		s.Faults = append(s.Faults, next)
	}
	return nil
}

var grpcMethod = regexp.MustCompile(`^/([\w.]+/\w+)?$`)

func (c *Check) parseLoad(s *scenario) (err error) {
	s.Load = steady.Load{
		Protocol: steady.Protocol(strings.ToLower(c.Protocol)), TLS: c.TLS, Path: c.Path,
		Host: cmp.Or(c.Host, s.ServiceName+"."+s.Namespace+".svc"), PerSecond: c.Rate, Timeout: c.RequestTimeout,
	}
	_, pathErr := url.ParseRequestURI(c.Path)
	switch protocol := s.Load.Protocol; {
	case protocol != steady.HTTP && protocol != steady.GRPC && protocol != steady.TCP:
		return fmt.Errorf("--protocol is %.100q; it must be http, grpc or tcp, and --tls adds TLS", c.Protocol)
	case !strings.HasPrefix(c.Path, "/") || pathErr != nil:
		return fmt.Errorf("--path is %.100q; it must be such as /healthz", c.Path)
	case protocol == steady.GRPC && !grpcMethod.MatchString(c.Path):
		return fmt.Errorf("--path is %.100q; for gRPC it must be /PACKAGE.SERVICE/METHOD", c.Path)
	case protocol == steady.TCP && c.Path != "/":
		return errors.New("--path has no meaning with --protocol tcp")
	case len(validation.IsDNS1123Subdomain(strings.ToLower(s.Load.Host))) > 0:
		return fmt.Errorf("--host is %.100q, which is not a host name", c.Host)
	case c.Rate < 1 || c.Rate > steady.MaxPerSecond:
		return fmt.Errorf("--rate is %d; it must be from 1 to %d", c.Rate, steady.MaxPerSecond)
	}
	if s.ClientLabels, err = labels.ConvertSelectorToLabelsMap(strings.Join(c.ClientLabels, ",")); err != nil {
		return fmt.Errorf("--client-label: %w", err)
	}
	if s.ClientLabels.Has(session.RunLabel) {
		return fmt.Errorf("--client-label: %s is Haruspex's own", session.RunLabel)
	}
	return nil
}

func (c *Check) parseObjectives(s *scenario) (err error) {
	for _, d := range []struct {
		flag               string
		value, least, most time.Duration
	}{
		{"request-timeout", c.RequestTimeout, 100 * time.Millisecond, 30 * time.Second},
		{"period", c.Period, time.Second, 10 * time.Minute},
		{"max-outage", c.MaxOutage, 10 * time.Millisecond, steady.MaxDuration},
		{"max-latency", c.MaxLatency, time.Millisecond, 30 * time.Second},
		{"max-recovery", c.MaxRecovery, time.Second, 30 * time.Minute},
	} {
		if d.value < d.least || d.value > d.most {
			return fmt.Errorf("--%s is %s; it must be from %s to %s", d.flag, d.value, d.least, d.most)
		}
	}
	if time.Duration(len(s.Faults)+1)*c.Period > steady.MaxDuration*3/4 {
		return fmt.Errorf("--period is too long for %d faults: the load ends after %s", len(s.Faults), steady.MaxDuration)
	}
	s.Objectives = objectives{
		OutageSeconds: c.MaxOutage.Seconds(), LatencyMs: milliseconds(c.MaxLatency),
		RecoverySeconds: c.MaxRecovery.Seconds(),
	}
	if s.Objectives.ErrorsPercent, err = parsePercent("--max-errors", c.MaxErrors); err != nil || c.AbortErrors == "" {
		return err
	}
	s.AbortPercent = new(float64)
	*s.AbortPercent, err = parsePercent("--abort-errors", c.AbortErrors)
	return err
}

// parsePercent wants the sign, because 0.1 could as well mean a tenth.
func parsePercent(flag, text string) (float64, error) {
	number, signed := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if inRange := value >= 0 && value <= 100; err != nil || !inRange || !signed && value != 0 {
		return 0, fmt.Errorf("%s is %.100q; it must be from 0%% to 100%%, such as 0.1%%", flag, text)
	}
	return value, nil
}
