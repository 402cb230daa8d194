"""A Python agent that answers a request and accepts a handoff. planner.ts is the other side."""

import sortroom

office = sortroom.PostOffice()
owns_thread = False

while not owns_thread:
    for message in office.messages_read(wait_ms=30_000)["messages"]:
        print(f'read "{message["summary"]}" from {message["from"]}', flush=True)
        if message["intent"] == "handoff_request":
            print("accepts, and acks", flush=True)
            thread = office.handoff_respond(thread=message["thread"], accept=True)["thread"]
            owns_thread = thread["owner"] == message["to"]
        else:
            print("answers, and acks", flush=True)
            office.messages_send(reply_to=message["id"], intent="respond", summary="Yes, every step is idempotent.")
        # The ack comes last. Had this process died before it, the message would come back.
        office.messages_ack(message=message["id"])
