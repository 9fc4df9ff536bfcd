package need

// The add-ons that run training jobs.
var (
	// Kueue is version 0.15 or later.
	Kueue = served("kueue", "kueue", "kueue.x-k8s.io/v1beta2", "install Kueue 0.15 or later",
		ToMake("localqueues.kueue.x-k8s.io"), To("get list delete", "workloads.kueue.x-k8s.io"))
	JobSet = served("jobset", "jobset", "jobset.x-k8s.io/v1alpha2", "install JobSet, which Kubeflow Trainer needs")
	// KubeflowTrainer is version 2. Give JobSet with it.
	KubeflowTrainer = served("kubeflow-trainer", "kubeflow-trainer", "trainer.kubeflow.org/v1alpha1",
		"install Kubeflow Trainer 2",
		ToMake("trainingruntimes.trainer.kubeflow.org"), To("create get list delete", "trainjobs.trainer.kubeflow.org"))
)
