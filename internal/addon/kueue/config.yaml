apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
health: {healthProbeBindAddress: ":8081"}
metrics: {bindAddress: "0"}
# There is one replica, and on a busy host it would lose its lease and restart.
leaderElection: {leaderElect: false}
integrations: {frameworks: [batch/job]}
featureGates: {VisibilityOnDemand: false}
