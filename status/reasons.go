package status

// The reasons that the engine gives, in an owner's conditions and in its list of
// resources. Alerts and tools may match them: a later release can add a reason, but
// changes none.
const (
	// ReasonReady says that every resource is ready.
	ReasonReady = "Ready"
	// ReasonProgressing is a wait whose readiness check gives no reason of its own.
	ReasonProgressing = "Progressing"
	// ReasonFailed is a failure whose readiness check gives no reason of its own.
	ReasonFailed = "Failed"

	// ReasonGated says that a write waits for an earlier group to be ready.
	ReasonGated = "Gated"
	// ReasonPaused says that the owner's annotation formation/paused holds a write back.
	ReasonPaused = "Paused"
	// ReasonFrozen says that the child has the annotation formation/update: disabled.
	ReasonFrozen = "Frozen"
	// ReasonFinished says that a Job has succeeded, and was removed when its TTL ran out.
	ReasonFinished = "Finished"
	// ReasonGone says that an unwanted child no longer exists.
	ReasonGone = "Gone"
	// ReasonRunning says that a task, a member hook or a function of an external resource has been called, and has yet to report.
	ReasonRunning = "Running"
	// ReasonKept is that of a child that the formation keeps as it is.
	ReasonKept = "Kept"
	// ReasonUpgrading says that a StatefulSet is passing through a version on its way to the wanted one.
	ReasonUpgrading = "Upgrading"
	// ReasonTerminating says that an object is being deleted, and has yet to be gone.
	ReasonTerminating = "Terminating"
	// ReasonInputMissing says that a workload's ConfigMap or Secret does not exist yet.
	ReasonInputMissing = "InputMissing"
	// ReasonContested says that someone keeps undoing a write, so the engine has slowed down.
	ReasonContested = "Contested"
	// ReasonRetrying says that a request failed for a cause that should pass by itself.
	ReasonRetrying = "Retrying"
	// ReasonFinalizeSkipped says that a deleted owner goes without Finalize, as its namespace is being deleted.
	ReasonFinalizeSkipped = "FinalizeSkipped"
	// ReasonNotListed is the reason of the last entry in a list of resources that has no room for all. It counts the others.
	ReasonNotListed = "NotListed"
	// ReasonNotServed says that the owner is outside an embedded engine's namespace or selector.
	ReasonNotServed = "NotServed"

	// ReasonBuildFailed says that Build or Finalize returned an error or a wrong formation, or panicked.
	ReasonBuildFailed = "BuildFailed"
	// ReasonInvalidSpec says that the Definition's Validate refuses the owner.
	ReasonInvalidSpec = "InvalidSpec"
	// ReasonHookFailed says that another of the author's functions returned an error, or panicked.
	ReasonHookFailed = "HookFailed"
	// ReasonTimedOut says that Build or another of the author's functions did not return within its deadline.
	ReasonTimedOut = "TimedOut"
	// ReasonNoProgress says that an owner has waited for longer than its Definition's StallAfter.
	ReasonNoProgress = "NoProgress"
	// ReasonNamespaceTerminating says that a namespace which is being deleted waits for a Finalize that cannot go on.
	ReasonNamespaceTerminating = "NamespaceTerminating"
	// ReasonOutdatedCRD says that the owner's CRD lacks a field of [FormationStatus] that the engine needs.
	ReasonOutdatedCRD = "OutdatedCRD"
	// ReasonNotOwned says that a wanted name is taken by an object that is not the owner's.
	ReasonNotOwned = "NotOwned"
	// ReasonSecretLost says that a generated value is gone, while a claim holds data that needs it.
	ReasonSecretLost = "SecretLost"
	// ReasonKindNotInstalled says that the API server does not serve a child's kind.
	ReasonKindNotInstalled = "KindNotInstalled"
	// ReasonForbidden says that RBAC, a quota or admission refused a request.
	ReasonForbidden = "Forbidden"
	// ReasonInvalid says that the API server refused an object's content.
	ReasonInvalid = "Invalid"
	// ReasonTooLarge says that an object is over the API server's size limit.
	ReasonTooLarge = "TooLarge"
	// ReasonUndecodable says that a custom resource does not fit the operator's Go type.
	ReasonUndecodable = "Undecodable"
	// ReasonImmutableField says that a wanted change cannot be made in place.
	ReasonImmutableField = "ImmutableField"
	// ReasonCannotUpgrade says that a StatefulSet has no way to the wanted version, as for a downgrade.
	ReasonCannotUpgrade = "CannotUpgrade"

	// ReasonGrowing says that a StatefulSet is on its way to larger claim templates.
	ReasonGrowing = "Growing"
	// ReasonCannotGrow says that a claim was refused its new size, or that replacing its StatefulSet would lose something.
	ReasonCannotGrow = "CannotGrow"
	// ReasonCannotShrink says that a claim template asks for less than it has.
	ReasonCannotShrink = "CannotShrink"

	// ReasonQueued says that a member of a Set waits for its turn.
	ReasonQueued = "Queued"
	// ReasonMinReady says that a member of a Set has not yet been ready for the Set's MinReady.
	ReasonMinReady = "MinReady"
	// ReasonRestarted says that a rollout waits for a member of the new revision, which has crashed, to stay ready.
	ReasonRestarted = "Restarted"
	// ReasonNeedTerminating says that an object which a new member needs has yet to be gone, to be made anew.
	ReasonNeedTerminating = "NeedTerminating"
)

// The reasons for a write to a member of a Set that the API server has refused. Each is
// also the reason of a Warning event on the owner.
const (
	ReasonFailedCreate  = "FailedCreate"
	ReasonFailedUpdate  = "FailedUpdate"
	ReasonFailedDelete  = "FailedDelete"
	ReasonFailedAdopt   = "FailedAdopt"
	ReasonFailedRelease = "FailedRelease"
)

// The reasons that the readiness checks of package resources give for workloads, Jobs and
// pods. They are as stable as the engine's. The list is not closed: a check also passes on
// reasons from the object's own status, such as the kubelet's CrashLoopBackOff.
const (
	// ReasonRollingOut says that a Deployment, StatefulSet or DaemonSet does not yet have all its pods up to date and available.
	ReasonRollingOut = "RollingOut"
	// ReasonProgressDeadlineExceeded says that a Deployment has made no progress within its deadline.
	ReasonProgressDeadlineExceeded = "ProgressDeadlineExceeded"
	// ReasonJobRunning says that a Job has neither completed nor failed.
	ReasonJobRunning = "JobRunning"
	// ReasonJobFailed says that a Job has the condition Failed.
	ReasonJobFailed = "JobFailed"

	// ReasonPodRunning says that a pod which is meant to run to completion has not ended.
	ReasonPodRunning = "PodRunning"
	// ReasonPodNotReady says that a pod is not ready, and that its status shows no more specific cause.
	ReasonPodNotReady = "PodNotReady"
	// ReasonUnschedulable says that the scheduler has found no node for a pod.
	ReasonUnschedulable = "Unschedulable"
	// ReasonImagePullBackOff says that a container's image cannot be pulled. It also stands for the kubelet's ErrImagePull.
	ReasonImagePullBackOff = "ImagePullBackOff"
	// ReasonPodFailed says that a pod is in the phase Failed.
	ReasonPodFailed = "PodFailed"
	// ReasonPodEnded says that a pod which is meant to keep running has ended.
	ReasonPodEnded = "PodEnded"
)
