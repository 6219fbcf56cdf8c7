variable "password" {
  type      = string
  ephemeral = true
}

resource "dunnage_manifest" "login" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "login" }
    stringData = { user = "shop" }
  }
  manifest_wo          = { stringData = { password = var.password } }
  manifest_wo_revision = 1
}
