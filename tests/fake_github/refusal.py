class Refusal(Exception):
    """GitHub says no: an error answer over HTTP, an exception for a test that acts as a person."""

    def __init__(self, status, message, *, errors=None, headers=None):
        super().__init__(f"{status} {message} {errors or ''}".strip())
        self.status, self.headers = status, headers or {}
        self.body = {"message": message, "documentation_url": "https://docs.github.com/rest"}
        if errors:
            self.body["errors"] = errors


def invalid(resource, message=None, *, field="", code="custom"):
    error = {"resource": resource, "code": code, "field": field, "message": message}
    return Refusal(422, "Validation Failed", errors=[{key: value for key, value in error.items() if value}])


def found(thing):
    if thing is None:
        raise Refusal(404, "Not Found")
    return thing


def within_limit(resource, body):
    if body and len(body) > 65_536:
        raise invalid(resource, "Body is too long (maximum is 65536 characters)", field="body")
    return body
