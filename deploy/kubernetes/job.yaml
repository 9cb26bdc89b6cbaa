# The wave on four pods. docs/clusters.md says how to build the image and make the secret.
apiVersion: v1
kind: Service
metadata:
  name: wave
spec:
  # A headless service gives each pod a name: wave-0.wave is node 0.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    batch.kubernetes.io/job-name: wave
---
apiVersion: batch/v1
kind: Job
metadata:
  name: wave
spec:
  completionMode: Indexed
  # All nodes run at once: keep these two and CELER_SIZE equal.
  completions: 4
  parallelism: 4
  # When one node fails, all do.
  backoffLimit: 0
  template:
    spec:
      subdomain: wave
      restartPolicy: Never
      enableServiceLinks: false
      automountServiceAccountToken: false
      containers:
        - name: wave
          image: registry.example.com/wave:latest
          args: ["--size", "1024", "--steps", "1000"]
          env:
            - name: CELER_SIZE
              value: "4"
            - name: CELER_JOIN
              value: wave-0.wave:7946
            - name: CELER_KEY_FILE
              value: /etc/celer/key
            # Jobs that share the secret still refuse each other's pods.
            - name: CELER_JOB_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
            # Pods may wait for a machine or for the image.
            - name: CELER_JOIN_TIMEOUT
              value: 10m
          resources:
            limits:
              cpu: "2"
              memory: 1Gi
              # nvidia.com/gpu: 1
          volumeMounts:
            - name: key
              mountPath: /etc/celer
              readOnly: true
      volumes:
        - name: key
          secret:
            secretName: celer-key
