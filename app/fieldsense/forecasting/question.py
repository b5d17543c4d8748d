from fieldsense.forecasting.options import MAX_STEPS

__all__ = ["MAX_STEPS"]
