package wire

import "time"

// Topics of notices. A webhook's receiver sees them as the type of the event.
const (
	// TopicChangeFailed is for a change that ended in any state but succeeded and unchanged.
	TopicChangeFailed = "change.failed"

	TopicHealthYellow    = "health.yellow"
	TopicHealthRed       = "health.red"
	TopicHealthRecovered = "health.recovered"

	TopicBackupFailed             = "backup.failed"
	TopicBackupSucceeded          = "backup.succeeded"
	TopicBackupVerificationFailed = "backup.verification_failed"

	TopicApprovalRequested  = "approval.requested"
	TopicApprovalGranted    = "approval.granted"
	TopicApprovalOverridden = "approval.overridden"

	// TopicTest is sent on request only, and cannot be chosen.
	TopicTest = "notification.test"
)

// Notice is something that people are to be told. It leaves Caravan, so it must hold no secret.
type Notice struct {
	// Key names the occurrence within its project and topic. A key that is posted again is sent once.
	Key     string `json:"key"`
	Topic   string `json:"topic"`
	Project string `json:"project"`
	Cluster string `json:"cluster,omitempty"`
	// Title is one line that names the cluster, and Details is plain text.
	Title   string `json:"title"`
	Details string `json:"details,omitempty"`
	// Facts are for programs, such as the id of a backup. Their names are part of the topic's format.
	Facts map[string]string `json:"facts,omitempty"`
	// Time is when it happened; by default, when it is posted.
	Time time.Time `json:"time"`
}

// Formats of a notification.
const (
	FormatSlack   = "slack"
	FormatWebhook = "webhook"
)

// Notification says which of a project's notices go to a receiver. The receiver's URL and secret are kept apart.
type Notification struct {
	Name   string   `json:"name"`
	Format string   `json:"format"`
	Topics []string `json:"topics"`
	// Clusters holds patterns. Without any, all clusters count.
	Clusters []string `json:"clusters,omitempty"`
	// Disabled is set when the receiver has answered 410 Gone.
	Disabled bool `json:"disabled,omitempty"`
}

// States of a delivery.
const (
	DeliveryWaiting   = "waiting"
	DeliveryDelivered = "delivered"
	// DeliveryFailed means that the attempts have run out.
	DeliveryFailed = "failed"
	// DeliveryDropped means that the notification was full, disabled or deleted.
	DeliveryDropped = "dropped"
)

// NoticeDelivery is one notice on its way to one receiver.
type NoticeDelivery struct {
	// ID is also the webhook-id.
	ID           string `json:"id"`
	Notification string `json:"notification"`
	Notice       Notice `json:"notice"`
	State        string `json:"state"`
	Attempts     int    `json:"attempts"`
	// Answer is the receiver's to the last attempt, or says why there is none.
	Answer      string    `json:"answer,omitempty"`
	CreatedAt   time.Time `json:"created_at"`
	NextAttempt time.Time `json:"next_attempt,omitzero"`
	FinishedAt  time.Time `json:"finished_at,omitzero"`
	UIURL       string    `json:"ui_url,omitempty"`
}

// Finished reports whether no further attempt will be made.
func (d NoticeDelivery) Finished() bool { return d.State != DeliveryWaiting }

// WorkflowDelivery is the type of the workflow that delivers one notice to one receiver.
const WorkflowDelivery = "NoticeDelivery"

// WorkflowID is the id of the delivery's workflow.
func (d NoticeDelivery) WorkflowID() string {
	return "notification/" + d.Notice.Project + "/" + d.Notification + "/" + d.ID
}

// DeliveryProgress is all that the workflow knows of a delivery.
type DeliveryProgress struct {
	State    string `json:"state"`
	Attempts int    `json:"attempts"`
	Answer   string `json:"answer,omitempty"`
	// Wait is the time until the next attempt is due.
	Wait time.Duration `json:"wait,omitempty"`
}

// How a notification is doing.
const (
	NotificationOK = "ok"
	// NotificationRetrying means that a notice waits for another attempt.
	NotificationRetrying = "retrying"
	// NotificationFailing means that the newest notice was given up, or that the notification is disabled.
	NotificationFailing = "failing"
)

// NotificationView is a notification with how its deliveries are going.
type NotificationView struct {
	Notification
	Status string `json:"status"`
	// Detail says what goes wrong.
	Detail  string `json:"detail,omitempty"`
	Waiting int    `json:"waiting"`
}
