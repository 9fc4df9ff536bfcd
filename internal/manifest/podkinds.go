package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	knativeServing    = "serving.knative.dev"
	sandboxExtensions = "extensions.agents.x-k8s.io"
)

// These can take their template from another object.
var (
	rollout         = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}
	sandboxClaim    = schema.GroupKind{Group: sandboxExtensions, Kind: "SandboxClaim"}
	sandboxWarmPool = schema.GroupKind{Group: sandboxExtensions, Kind: "SandboxWarmPool"}
)

// workloads is where each well-known kind keeps its pod template. That of any other kind is found by its shape.
var workloads = map[schema.GroupKind]FieldPath{
	{Kind: "Pod"}:                             {},
	{Kind: "PodTemplate"}:                     {"template"},
	{Kind: "ReplicationController"}:           {"spec", "template"},
	{Group: "apps", Kind: "DaemonSet"}:        {"spec", "template"},
	{Group: "apps", Kind: "Deployment"}:       {"spec", "template"},
	{Group: "apps", Kind: "ReplicaSet"}:       {"spec", "template"},
	{Group: "apps", Kind: "StatefulSet"}:      {"spec", "template"},
	{Group: "batch", Kind: "CronJob"}:         {"spec", "jobTemplate", "spec", "template"},
	{Group: "batch", Kind: "Job"}:             {"spec", "template"},
	{Group: "extensions", Kind: "DaemonSet"}:  {"spec", "template"},
	{Group: "extensions", Kind: "Deployment"}: {"spec", "template"},
	{Group: "extensions", Kind: "ReplicaSet"}: {"spec", "template"},

	{Group: "agents.x-k8s.io", Kind: "Sandbox"}:            {"spec", "podTemplate"},
	{Group: sandboxExtensions, Kind: "SandboxTemplate"}:    {"spec", "podTemplate"},
	{Group: "apps.openshift.io", Kind: "DeploymentConfig"}: {"spec", "template"},
	{Group: "keda.sh", Kind: "ScaledJob"}:                  {"spec", "jobTargetRef", "template"},
	{Group: knativeServing, Kind: "Configuration"}:         {"spec", "template"},
	{Group: knativeServing, Kind: "Service"}:               {"spec", "template"},
	rollout:                                                {"spec", "template"},
}

// knativeFields are what Knative adds to a pod spec.
var knativeFields = []string{
	"containerConcurrency", "idleTimeoutSeconds", "responseStartTimeoutSeconds", "timeoutSeconds",
}

// kindsByGroup is a set of kinds.
type kindsByGroup map[string][]string

var everyKind = []string{"*"}

func (k kindsByGroup) has(kind schema.GroupKind) bool {
	return slices.Equal(k[kind.Group], everyKind) || slices.Contains(k[kind.Group], kind.Kind)
}

// operators are the kinds whose controller writes the pods itself, or installs manifests from elsewhere.
var operators = kindsByGroup{
	"acid.zalan.do":        {"postgresql"},
	"agent.k8s.elastic.co": everyKind,
	"apm.k8s.elastic.co":   everyKind,
	"apps.kruise.io":       {"SidecarSet"},
	"argoproj.io": {
		"Application", "ApplicationSet", "ArgoCD", "ClusterWorkflowTemplate", "CronWorkflow", "EventBus", "EventSource",
		"Sensor", "Workflow", "WorkflowTemplate",
	},
	"beat.k8s.elastic.co":          everyKind,
	"cassandra.datastax.com":       everyKind,
	"cilium.io":                    {"CiliumConfig"},
	"clickhouse.altinity.com":      everyKind,
	"databases.spotahome.com":      everyKind,
	"elasticsearch.k8s.elastic.co": everyKind,
	"extensions.agents.x-k8s.io":   {"SandboxClaim", "SandboxWarmPool"},
	"flink.apache.org":             everyKind,
	"getambassador.io":             {"AmbassadorInstallation"},
	"grafana.integreatly.org":      {"Grafana"},
	"helm.cattle.io":               everyKind,
	"helm.toolkit.fluxcd.io":       everyKind,
	"install.istio.io":             everyKind,
	"jaegertracing.io":             everyKind,
	"k8s.keycloak.org":             everyKind,
	"k8s.mariadb.com":              {"MariaDB", "MaxScale"},
	"k8s.nginx.org":                {"NginxIngressController"},
	"kafka.strimzi.io": {
		"Kafka", "KafkaBridge", "KafkaConnect", "KafkaMirrorMaker2", "KafkaNodePool",
	},
	"kibana.k8s.elastic.co":        everyKind,
	"kubernetes.crossplane.io":     {"Object"},
	"kubevirt.io":                  everyKind,
	"kustomize.toolkit.fluxcd.io":  everyKind,
	"logstash.k8s.elastic.co":      everyKind,
	"metallb.io":                   {"MetalLB"},
	"minio.min.io":                 everyKind,
	"mongodbcommunity.mongodb.com": everyKind,
	"monitoring.coreos.com":        {"Alertmanager", "Prometheus", "PrometheusAgent", "ThanosRuler"},
	"multicluster.x-k8s.io":        {"Work"},
	"opentelemetry.io":             {"OpenTelemetryCollector", "TargetAllocator"},
	"operator.tigera.io":           everyKind,
	"operator.victoriametrics.com": {
		"VLogs", "VLSingle", "VMAgent", "VMAlert", "VMAlertmanager", "VMAuth", "VMCluster", "VMSingle",
	},
	"operators.coreos.com":              {"CatalogSource", "ClusterServiceVersion", "Subscription"},
	"postgres-operator.crunchydata.com": everyKind,
	"postgresql.cnpg.io":                {"Cluster", "Pooler"},
	"psmdb.percona.com":                 everyKind,
	"pxc.percona.com":                   everyKind,
	"rabbitmq.com":                      {"RabbitmqCluster"},
	"redis.redis.opstreelabs.in":        everyKind,
	"serving.kserve.io":                 everyKind,
	"sparkoperator.k8s.io":              everyKind,
	"tekton.dev":                        everyKind,
	"template.openshift.io":             everyKind,
}

// withoutPods are the other kinds that describe no pod, unless operators has them. A mistake here is a false pass.
// Like an Ingress, a Gateway or an Issuer may be served by its controller's own pods.
var withoutPods = kindsByGroup{
	// Built-in kinds that client-go has no type for.
	"apiregistration.k8s.io": {"APIService"},
	"extensions":             {"PodSecurityPolicy"},
	"policy":                 {"PodSecurityPolicy"},
	// Traffic.
	"appmesh.k8s.aws":          everyKind,
	"cilium.io":                everyKind,
	"configuration.konghq.com": everyKind,
	"crd.antrea.io":            everyKind,
	"crd.projectcalico.org":    everyKind,
	"elbv2.k8s.aws":            everyKind,
	"extensions.istio.io":      everyKind,
	"externaldns.k8s.io":       everyKind,
	"gateway.envoyproxy.io": {
		"Backend", "BackendTrafficPolicy", "ClientTrafficPolicy", "EnvoyExtensionPolicy", "EnvoyPatchPolicy",
		"HTTPRouteFilter", "SecurityPolicy",
	},
	"gateway.networking.k8s.io": {
		"BackendLBPolicy", "BackendTLSPolicy", "GRPCRoute", "Gateway", "GatewayClass", "HTTPRoute", "ListenerSet",
		"ReferenceGrant", "TCPRoute", "TLSRoute", "UDPRoute",
	},
	"gateway.networking.x-k8s.io": everyKind,
	"getambassador.io":            everyKind,
	"inference.networking.k8s.io": everyKind,
	"k8s.cni.cncf.io":             everyKind,
	"k8s.nginx.org":               everyKind,
	"linkerd.io":                  everyKind,
	"metallb.io":                  everyKind,
	"multicluster.x-k8s.io":       everyKind,
	"networking.gke.io":           everyKind,
	"networking.istio.io":         everyKind,
	"policy.linkerd.io":           everyKind,
	"policy.networking.k8s.io":    everyKind,
	"projectcalico.org":           everyKind,
	"projectcontour.io":           {"ExtensionService", "HTTPProxy", "TLSCertificateDelegation"},
	"route.openshift.io":          everyKind,
	"security.istio.io":           everyKind,
	"traefik.containo.us":         everyKind,
	"traefik.io":                  everyKind,
	"vpcresources.k8s.aws":        everyKind,
	// Certificates and secrets.
	"acme.cert-manager.io":           everyKind,
	"bitnami.com":                    {"SealedSecret"},
	"cert-manager.io":                everyKind,
	"external-secrets.io":            everyKind,
	"generators.external-secrets.io": everyKind,
	"secrets-store.csi.x-k8s.io":     everyKind,
	"secrets.hashicorp.com":          everyKind,
	"trust.cert-manager.io":          everyKind,
	// Monitoring.
	"grafana.integreatly.org": {
		"GrafanaAlertRuleGroup", "GrafanaContactPoint", "GrafanaDashboard", "GrafanaDatasource", "GrafanaFolder",
	},
	"logging.banzaicloud.io": {"ClusterFlow", "ClusterOutput", "Flow", "Output"},
	"monitoring.coreos.com": {
		"AlertmanagerConfig", "PodMonitor", "Probe", "PrometheusRule", "ScrapeConfig", "ServiceMonitor",
	},
	"monitoring.googleapis.com": {"ClusterPodMonitoring", "ClusterRules", "PodMonitoring", "Rules"},
	"operator.victoriametrics.com": {
		"VMAlertmanagerConfig", "VMNodeScrape", "VMPodScrape", "VMProbe", "VMRule", "VMScrapeConfig", "VMServiceScrape",
		"VMStaticScrape", "VMUser",
	},
	"telemetry.istio.io": everyKind,
	// Policy. Its patterns can look like a pod spec.
	"config.gatekeeper.sh":      everyKind,
	"constraints.gatekeeper.sh": everyKind,
	"expansion.gatekeeper.sh":   everyKind,
	"kyverno.io":                everyKind,
	"mutations.gatekeeper.sh":   everyKind,
	"policies.kyverno.io":       everyKind,
	"security.openshift.io":     everyKind,
	"templates.gatekeeper.sh":   everyKind,
	// Scaling and queueing of pods that another object describes.
	"autoscaling.k8s.io": everyKind,
	"karpenter.k8s.aws":  everyKind,
	"karpenter.sh":       everyKind,
	"keda.sh":            {"ClusterTriggerAuthentication", "ScaledObject", "TriggerAuthentication"},
	"kueue.x-k8s.io": {
		"AdmissionCheck", "ClusterQueue", "Cohort", "LocalQueue", "ResourceFlavor", "Topology", "WorkloadPriorityClass",
	},
	"scheduling.volcano.sh": everyKind,
	"scheduling.x-k8s.io":   everyKind,
	// Storage, and settings of other programs.
	"argoproj.io":                    {"AppProject"},
	"cloud.google.com":               {"BackendConfig"},
	"groupsnapshot.storage.k8s.io":   everyKind,
	"image.openshift.io":             everyKind,
	"image.toolkit.fluxcd.io":        everyKind,
	"kafka.strimzi.io":               {"KafkaConnector", "KafkaTopic", "KafkaUser"},
	"notification.toolkit.fluxcd.io": everyKind,
	"postgresql.cnpg.io":             {"Backup", "Database", "Publication", "ScheduledBackup", "Subscription"},
	"rabbitmq.com":                   {"Binding", "Exchange", "Permission", "Policy", "Queue", "User", "Vhost"},
	"serving.knative.dev":            {"DomainMapping", "Route"},
	"snapshot.storage.k8s.io":        everyKind,
	"source.toolkit.fluxcd.io":       everyKind,
	"velero.io":                      {"BackupStorageLocation", "Schedule", "VolumeSnapshotLocation"},
}
