"""The names of the metrics, and how their values are written."""

METRIC_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "sample_f1": "sample F1",
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "mean_average_precision": "mAP",
    "mae": "MAE",
    "mse": "MSE",
    "rmse": "RMSE",
    "flagged": "flagged",
    "precision": "precision",
    "recall": "recall",
    "precision_at_share": "precision at share",
    "recall_at_share": "recall at share",
    "coverage": "coverage",
    "width": "width",
    "interval_score": "interval score",
    "gain_over_no_change": "gain over no-change",
}
BALANCED, LOG_LOSS = "balanced_accuracy", "log_loss"
ERRORS = "mae", "mse", "rmse", LOG_LOSS, "width", "interval_score"
"""The metrics of which less is better."""


def format_table(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for name, *cells in table
    )


def format_number(value: float, sign: str = "") -> str:
    """Give four significant digits, with no exponent for everyday sizes."""
    return f"{value:{sign},.0f}" if 1000 <= abs(value) < 1e9 else f"{value:{sign}#.4g}"


def format_difference(value: float, task: str, sign: str = "") -> str:
    """Spell a difference in the headline score; in percentage points for a share."""
    return format_number(value, sign) if task == "regression" else f"{100 * value:{sign}.2f}"
