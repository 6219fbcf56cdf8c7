apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  PASSWORD: {{ required "a password is needed" .Values.password | quote }}
  SESSION_KEY: {{ randAlphaNum 32 | quote }}
