apiVersion: config.trainer.kubeflow.org/v1alpha1
kind: Configuration
# There is one replica, and on a busy host it would lose its lease and restart.
leaderElection: {leaderElect: false}
certManagement:
  enable: true
  webhookServiceName: kubeflow-trainer-controller-manager
  webhookSecretName: kubeflow-trainer-webhook-cert
