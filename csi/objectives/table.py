"""The objectives. Reading this table loads none of them."""

OBJECTIVES = {
    "classification": "csi.objectives.classification:Classification",
    "discover": "csi.objectives.discover:DisCover",
    "contrastive": "csi.objectives.contrastive:Contrastive",
}
