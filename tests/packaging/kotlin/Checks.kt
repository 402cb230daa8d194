// Calls a real post office through the generated Kotlin. The arguments are its URL and two agents' tokens.
// The planner's may manage agents.

package checks

import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeoutOrNull
import sortroom.*

fun <T> same(actual: T, expected: T) = check(actual == expected) { "Expected $expected, not $actual" }

inline fun <reified E : PostOfficeException> refused(call: () -> Unit): E {
    try {
        call()
    } catch (error: PostOfficeException) {
        return error as E
    }
    error("The call was not refused.")
}

suspend fun verbs(planner: PostOffice, engineer: PostOffice) {
    same(planner.agentsList().agents.map { it.name }.sorted(), listOf("engineer", "planner"))
    same(planner.agentsList(stats = true).agents.map { it.unacked }, listOf(0uL, 0uL))
    val thread = planner.threadsOpen(ThreadsOpen(subject = "Release")).thread.id
    val send = MessagesSend(Recipients.One("engineer"), thread, "Grüße 📬", tier = Tier.URGENT, meta = """{"a":1}""")
    val sent = planner.messagesSend(send).message

    val mail = engineer.messagesRead(MessagesRead()).messages
    same(mail.map { listOf(it.id, it.summary, it.tier, it.meta) }, listOf(listOf(sent.id, send.summary, send.tier, send.meta)))
    val text = digest(mail)
    check(text.startsWith("From planner — 1 update:") && sent.id in text && "Grüße 📬" in text) { text }
    same(engineer.messagesAck(sent.id).message.status, MessageStatus.ACKED)
    same(engineer.messagesRead(MessagesRead()).messages, emptyList())

    same(planner.handoffRequest(HandoffRequest(thread, to = "engineer")).handoff.status, HandoffStatus.OPEN)
    same(engineer.handoffRespond(HandoffRespond(thread, accept = true)).thread.owner, "engineer")
    check(""""owner":"engineer"""" in planner.call("messages.read", """{"view":"threads"}"""))
}

suspend fun errors(url: String, planner: PostOffice) {
    val thread = planner.threadsOpen(ThreadsOpen("Errors")).thread.id
    val send = MessagesSend(Recipients.One("nobody"), thread, "Hello")
    val failure = refused<PostOfficeException.NotFound> { planner.messagesSend(send) }.failure
    same(listOf(failure.code, failure.reason, failure.maybeApplied), listOf("HQ_NOT_FOUND", "unknown_recipient", false))
    refused<PostOfficeException.Rejected> { planner.messagesSend(send.copy(meta = "not JSON")) }
    refused<PostOfficeException.Rejected> { planner.call("messages.delete", "{}") }
    refused<PostOfficeException.NotConfigured> { PostOffice(url).agentsList() }
    val unknown = refused<PostOfficeException.Unauthorized> { PostOffice(url, "a-wrong-token").agentsList() }
    check("a-wrong-token" !in unknown.toString())
}

suspend fun receipts(planner: PostOffice, engineer: PostOffice) {
    val receipt = planner.delegate(Delegate(to = "engineer", summary = "Count the rows"))
    same(receipt.copy(note = "", offline = null), detachedStarted("engineer", receipt.runId).copy(note = ""))
    check("queued" in receipt.note)
    check("NOT part of this turn" in receipt.note)
    same(planner.outcome(receipt.runId), null)
    engineer.messagesSend(MessagesSend(replyTo = receipt.runId, outcome = Outcome.DELIVERED, body = "42"))
    same(planner.outcome(receipt.runId, waitMs = 30_000uL), detachedDelivered("engineer", receipt.runId, "42"))

    val unwanted = planner.delegate(Delegate("engineer", "Count them again")).runId
    same(planner.cancel(unwanted), detachedCancelled("engineer", unwanted))
    same(announcement(detachedFailed("a", "r", "no rows")), "The a agent stopped before it could answer: no rows")
    val entry = DigestEntry(from = null, kind = InboxKind.FINAL, label = "Done")
    same(coalesce(listOf(entry)), "From system — 1 update:\n  [final] Done")
}

suspend fun runs(planner: PostOffice, engineer: PostOffice) = coroutineScope {
    val asking = async { planner.ask(Delegate("engineer", "Draw the chart", retries = 1u)) }
    suspend fun take() = engineer.messagesRead(MessagesRead(leaseMs = 60_000uL, waitMs = 60_000uL)).messages.single()
    val request = take()
    val version = planner.runsWatch(RunsWatch(request.id)).run.version
    val watching = async { planner.runsWatch(RunsWatch(request.id, version, 60_000uL)).run }
    engineer.runsProgress(RunsProgress(request.id, "Half way", """{"done":1}"""))
    same(watching.await().let { listOf(it.stage, it.progress?.text, it.progress?.data) }, listOf(Stage.WORKING, "Half way", """{"done":1}"""))
    same(engineer.runsRetry(RunsRetry(request.lease!!, error = "No ink")).run.lastError, "No ink")
    same(take().attempts, 2u)

    val bytes = ByteArray(256) { it.toByte() }
    val file = engineer.upload(bytes, "chart.png", "image/png")
    same(engineer.runsAttach(RunsAttach(request.id, file.id)).run.status, RunStatus.STARTED)
    engineer.messagesSend(MessagesSend(replyTo = request.id, outcome = Outcome.DELIVERED, body = "Drawn"))
    same(asking.await(), detachedDelivered("engineer", request.id, "Drawn").copy(attachments = listOf(file)))
    check(planner.download(file.id).contentEquals(bytes))
    same(planner.messagesRead(MessagesRead(request.thread)).messages, emptyList())
}

suspend fun team(url: String, planner: PostOffice) {
    val made = planner.agentsCreate(AgentsCreate("scout", groups = listOf("field")))
    val scout = PostOffice(url, made.token)
    same(scout.agentsUpdate(AgentsUpdate(description = "Looks ahead")).agent.description, "Looks ahead")
    val send = MessagesSend(Recipients.One("scout"), subject = "Weather", summary = "Thunderstorm ahead")
    val sent = planner.messagesSend(send).message.id
    val found = scout.messagesSearch(MessagesSearch("thunderstorm")).messages.single()
    check(found.id == sent && "Thunderstorm" in found.snippet!!) { found }

    val later = planner.messagesSend(send.copy(delayMs = 600_000uL)).message
    same(later.status, MessageStatus.DELAYED)
    same(planner.messagesWithdraw(MessagesWithdraw(later.id)).message.id, later.id)
    same(refused<PostOfficeException.Rejected> { planner.messagesWithdraw(MessagesWithdraw(sent)) }.failure.reason, "already_delivered")
    same(planner.agentsRetire(AgentsRetire("scout")).agent.name, "scout")
    refused<PostOfficeException.Unauthorized> { scout.messagesRead(MessagesRead()) }
}

fun main(args: Array<String>) = runBlocking {
    val (url, plannerToken, engineerToken) = args
    val planner = PostOffice(url, plannerToken)
    val engineer = PostOffice(url, engineerToken)
    verbs(planner, engineer)
    errors(url, planner)
    receipts(planner, engineer)
    runs(planner, engineer)
    team(url, planner)

    // A cancelled wait leaves the client usable, and calls made together all land.
    val thread = planner.threadsOpen(ThreadsOpen("Many")).thread.id
    same(withTimeoutOrNull(50) { engineer.messagesRead(MessagesRead(thread, waitMs = 60_000uL)) }, null)
    (1..50).map { async { planner.messagesSend(MessagesSend(Recipients.One("engineer"), thread, "$it")) } }.awaitAll()
    same(engineer.messagesRead(MessagesRead(thread, limit = 100uL)).messages.map { it.summary }.toSet().size, 50)
    println("All checks passed.")
}
